package quota

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/storage/memstore"
)

// withRecord returns a quota of one call a second, whose store holds that record.
func withRecord(record string) *Quota {
	e := env.New(nil)
	s := memstore.New(e, 1<<20)
	_, _ = s.Swap(context.Background(), "key", nil, []byte(record), time.Hour) // It has room.
	q := New(e)
	q.Update(Settings{Limits: []Limit{{Name: "calls", Count: 1, Burst: 1, Period: time.Second}}, MaxHold: time.Minute, Store: s, Key: "key"})
	return q
}

func TestARecordFromAClockThatIsAheadCostsNoExtraWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := withRecord(fmt.Sprintf(`{"v":1,"at":%d,"hold":2000000000,"paid":{"calls":3000000000}}`, time.Now().Add(time.Hour).UnixNano()))
		for _, want := range []time.Duration{3 * time.Second, time.Second} {
			if waited, err := q.Take(t.Context(), nil, env.Never); waited != want || err != nil {
				t.Errorf("it waited %v, want %v: %v", waited, want, err)
			}
		}
	})
}

func TestARecordThatCannotBeReadLeavesTheQuotaLocal(t *testing.T) {
	for _, record := range []string{"banana", `{"v":2,"at":1}`, `{"v":1,"at":-9223372036854775808}`, `{"v":1,"at":1,"paid":[]}`} {
		synctest.Test(t, func(t *testing.T) {
			q := withRecord(record)
			for _, want := range []time.Duration{0, time.Second} {
				if waited, err := q.Take(t.Context(), nil, env.Never); waited != want || err != nil {
					t.Errorf("with %s it waited %v, want %v: %v", record, waited, want, err)
				}
			}
			if s := q.Stats(); s.Unshared != 2 {
				t.Errorf("with %s: %+v", record, s)
			}
		})
	}
}
