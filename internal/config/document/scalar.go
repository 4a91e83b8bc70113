package document

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// setScalar reads text into v. The type decides what the text means, and YAML's
// own guesses play no part: "no" is a name to a string, and 010 is ten.
func setScalar(v reflect.Value, text string) error {
	switch {
	case v.Type() == durationType:
		d, err := parseDuration(text)
		v.SetInt(int64(d))
		return err
	case v.Type() == prefixType:
		prefix, err := parsePrefix(text)
		v.Set(reflect.ValueOf(prefix))
		return err
	case isText(v.Type()):
		return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		on, ok := parseSwitch(text)
		if v.SetBool(on); !ok {
			return fmt.Errorf("%q is neither true nor false; write one of those", clip(text))
		}
		return nil
	case v.CanFloat():
		f, err := parseFloat(text)
		v.SetFloat(f)
		return err
	case v.CanInt() || v.CanUint():
		return setWhole(v, text)
	}
	return fmt.Errorf("a file cannot hold a %v; set it in code", v.Type())
}

func parseSwitch(text string) (on, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "on", "yes":
		return true, true
	case "false", "off", "no":
		return false, true
	}
	return false, false
}

var decimal = regexp.MustCompile(`^[-+]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)

func parseFloat(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	if number = strings.TrimSpace(number); decimal.MatchString(number) {
		if percent {
			number += "e-2" // Dividing would round twice.
		}
		if f, err := strconv.ParseFloat(strings.ReplaceAll(number, "_", ""), 64); err == nil {
			return f, nil
		}
	}
	return 0, fmt.Errorf("%q is not a number; write one such as 0.5 or 50%%", clip(text))
}

func setWhole(v reflect.Value, text string) error {
	number := strings.TrimSpace(text)
	if !decimal.MatchString(number) {
		return fmt.Errorf("%q is not a whole number; write one in plain digits, such as 10", clip(text))
	}
	number = strings.ReplaceAll(number, "_", "")
	if strings.ContainsAny(number, ".eE") { // Programs that write JSON give 3.0 and 1e+06.
		f, _ := strconv.ParseFloat(number, 64)
		if 0 < f && f < 1 { // It may be meant as a share, and rounding would make all shares equal.
			return fmt.Errorf("%s is a fraction of one; write a whole number, such as 10", clip(text))
		}
		if f != math.Trunc(f) {
			return fmt.Errorf("%s is not a whole number; write %.0f", clip(text), math.Ceil(f))
		}
		if whole, thousands, _ := strings.Cut(number, "."); thousands == "000" {
			return fmt.Errorf("%s could be read two ways; write %s or %s", clip(text), clip(whole), clip(whole+thousands))
		}
		number = strconv.FormatFloat(f, 'f', 0, 64)
	}
	if n, err := strconv.ParseInt(number, 10, v.Type().Bits()); err == nil && v.CanInt() {
		v.SetInt(n)
	} else if n, err := strconv.ParseUint(number, 10, v.Type().Bits()); err == nil && v.CanUint() {
		v.SetUint(n)
	} else {
		return fmt.Errorf("%s is out of range; write a number nearer to zero, and not below it", clip(text))
	}
	return nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%q is not an address or a range; write one such as 10.0.0.1 or 10.0.0.0/8", clip(text))
	}
	return prefix, nil
}

var (
	timePart  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)[\s\pZ]*(\pL+)[\s\pZ]*`)
	timeUnits = map[string]string{
		"ns": "ns", "us": "us", "µs": "us", "μs": "us",
		"ms": "ms", "msec": "ms", "millisecond": "ms", "milliseconds": "ms",
		"s": "s", "sec": "s", "secs": "s", "second": "s", "seconds": "s",
		"m": "m", "min": "m", "mins": "m", "minute": "m", "minutes": "m",
		"h": "h", "hr": "h", "hrs": "h", "hour": "h", "hours": "h",
		"d": "d", "day": "d", "days": "d",
	}
)

func parseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	on, isSwitch := parseSwitch(rest)
	switch {
	case rest == "0":
		return 0, nil
	case strings.HasPrefix(rest, "-"):
		return 0, fmt.Errorf("%q is negative; give a positive time, or leave it out", clip(text))
	case decimal.MatchString(rest):
		return 0, fmt.Errorf("%q has no unit; write %[2]sms or %[2]ss", clip(text), clip(rest))
	case isSwitch && !on:
		return 0, errors.New("a time cannot be turned off; give one such as 30s, or leave it out")
	}
	var sum time.Duration
	for {
		part := timePart.FindStringSubmatch(rest)
		if part == nil || part[2] == "M" || timeUnits[strings.ToLower(part[2])] == "" { // M may mean months.
			return 0, fmt.Errorf("%q is not a time; write one such as 400ms, 1.5s, 2m or 24h", clip(text))
		}
		unit, times := timeUnits[strings.ToLower(part[2])], time.Duration(1)
		if unit == "d" {
			unit, times = "h", 24
		}
		d, err := time.ParseDuration(part[1] + unit)
		if err != nil || d > (math.MaxInt64-sum)/times {
			return 0, fmt.Errorf("%q is too long; the most is 292 years", clip(text))
		}
		sum += d * times
		if rest = rest[len(part[0]):]; rest == "" {
			return sum, nil
		}
	}
}

// formatScalar returns text that setScalar reads as v.
func formatScalar(v reflect.Value) (string, error) {
	if v.Type() == durationType {
		text := time.Duration(v.Int()).String()
		if strings.HasSuffix(text, "m0s") {
			text = strings.Replace(strings.TrimSuffix(text, "0s"), "h0m", "h", 1)
		}
		return text, nil
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	if m, ok := pointer.Interface().(encoding.TextMarshaler); ok {
		text, err := m.MarshalText()
		return string(text), err
	}
	switch {
	case isText(v.Type()) && v.Kind() != reflect.String:
		return "", fmt.Errorf("%v has no MarshalText to match its UnmarshalText", v.Type())
	case v.Kind() == reflect.String:
		return v.String(), nil
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), nil
	}
	return "", fmt.Errorf("a file cannot hold a %v", v.Type())
}
