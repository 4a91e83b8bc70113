package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

type step struct{ old, next string }

// register is one key, as it would behave with one caller at a time.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, found any) (bool, any) {
		if s := input.(step); s.old == state {
			return found == state, s.next
		}
		return found == state, state
	},
}

// linearizable has callers claim, finish and release one key, each from the value
// that it saw last, and looks for an order of the swaps that explains what all saw.
func linearizable(s subject) {
	const callers, steps = 6, 100
	histories, origin := make([][]porcupine.Operation, callers), time.Now()
	race(callers, func(caller int) {
		random, seen := rand.New(rand.NewPCG(1, uint64(caller))), ""
		for i := range steps {
			in := step{old: seen}
			if random.IntN(4) > 0 {
				in.next = fmt.Sprint(caller, "/", i)
			}
			began := time.Since(origin)
			seen = s.swap(in.old, in.next, long)
			histories[caller] = append(histories[caller], porcupine.Operation{
				ClientId: caller, Input: in, Output: seen, Call: int64(began), Return: int64(time.Since(origin)),
			})
			if seen == in.old {
				seen = in.next
			}
		}
	})
	if !porcupine.CheckOperations(register, slices.Concat(histories...)) {
		s.Fatal("no order of the swaps explains what the callers found")
	}
}
