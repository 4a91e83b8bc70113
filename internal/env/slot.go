package env

// A Slot carries an Env in a Config. A Config embeds it under an unexported
// alias, which hides it from users and also keeps the Config from being compared
// or written unkeyed.
type Slot struct {
	_   [0]func()
	env *Env
}

func (s *Slot) envSlot() *Slot { return s }

// A Holder is a pointer to a Config that embeds a Slot.
type Holder interface{ envSlot() *Slot }

// Attach makes whatever is built from the config run on e.
func Attach(config Holder, e *Env) { config.envSlot().env = e }

// From returns the Env attached to the config, or a new real one.
func From(config Holder) *Env {
	if e := config.envSlot().env; e != nil {
		return e
	}
	return New(nil)
}
