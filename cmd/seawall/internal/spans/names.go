package spans

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/seawall-go/seawall/internal/adapter/routing"
)

// What stands in for a name that is missing, or for the part of one that is data.
const (
	unknownService = "unknown-service"
	unknownPeer    = "unknown-peer"
	unknownRoute   = "request"
	placeholder    = "{id}"
)

const mostSegments, mostWords = 8, 5

// name gives e its name and method. Own is the name that the span has.
func (a *attributes) name(e *entry, own string) {
	v := &a.values
	if method := strings.ToUpper(v[methodField]); httpMethods[method] {
		e.method = method
	}
	route, path := v[routeField], cmp.Or(v[pathField], v[urlField])
	if first, rest, _ := strings.Cut(own, " "); e.kind != Internal && httpMethods[strings.ToUpper(first)] &&
		(rest == "" || rest[0] == '/' || route != "" || path != "") {
		e.method = cmp.Or(e.method, strings.ToUpper(first))
		own = cmp.Or(rest, e.method)
	}
	trusted := false
	switch {
	case e.flags.has(database):
		e.method = verbOf(cmp.Or(v[operationField], v[statementField], e.method, own))
		e.name, trusted = strings.TrimSpace(e.method+" "+cleanName(v[tableField])), true
	case v[rpcMethodField] != "":
		e.name, trusted = cleanName(strings.TrimPrefix(v[rpcServiceField]+"/"+v[rpcMethodField], "/")), true
	case (e.kind == Producer || e.kind == Consumer) && v[topicField] != "":
		e.name = cleanName(v[topicField])
	case e.kind == Internal:
		e.name = cleanName(own)
	case route != "" && (path == "" || !strings.HasPrefix(strings.TrimPrefix(route, "/"), "*")):
		e.name, trusted = withMethod(e.method, cleanPath(route, true)), true
	default:
		// A name such as "GET /users/:id" may be the only place where the route is.
		switch named := strings.HasPrefix(own, "/"); {
		case named && (path == "" || strings.ContainsAny(own, "{:<") && !strings.Contains(own, "?")):
			e.name = withMethod(e.method, cleanPath(own, false))
		case path != "":
			e.name = withMethod(e.method, cleanPath(path, false))
		default:
			e.name = cleanName(own)
		}
	}
	if e.name = cmp.Or(printable(e.name), unknownRoute); !trusted {
		e.flags |= guessed
	}
}

func withMethod(method, path string) string {
	if method == "" {
		return path
	}
	return method + " " + path
}

// verbOf returns the first word of a statement, past its comments.
func verbOf(statement string) string {
	for {
		statement = strings.TrimLeft(statement, " \t\r\n(")
		if strings.HasPrefix(statement, "/*") {
			_, statement, _ = strings.Cut(statement, "*/")
		} else if strings.HasPrefix(statement, "--") {
			_, statement, _ = strings.Cut(statement, "\n")
		} else {
			break
		}
	}
	if end := strings.IndexAny(statement, " \t\r\n(;"); end >= 0 {
		statement = statement[:end]
	}
	if statement == "" || !routing.IsWord(statement) {
		return "QUERY"
	}
	return strings.ToUpper(statement)
}

// cleanPath returns the pattern of a URL or a path. A route is written by a programmer, so more of it is kept.
func cleanPath(path string, route bool) string {
	if !strings.HasPrefix(path, "/") {
		if _, rest, found := strings.Cut(path, "://"); found {
			path = rest[strings.IndexAny(rest+"/", "/?#"):]
		} else if method, rest, found := strings.Cut(path, " "); found && httpMethods[method] {
			path = rest
		}
	}
	if end := strings.IndexAny(path, "?#;"); end >= 0 {
		path = path[:end]
	}
	pattern, before, depth := make([]byte, 0, 64), "", 0
	for segment := range strings.SplitSeq(strings.Trim(path, "/^$"), "/") {
		if depth++; depth > mostSegments {
			break
		}
		switch name, variable := variableIn(segment); {
		case variable:
			segment = name
		case route && !isData(segment) && !strings.ContainsAny(segment, " %=\\()[]"):
		case !isPathWord(segment), personal[before] && !actions[strings.ToLower(segment)]:
			segment = placeholder
		}
		pattern, before = append(append(pattern, '/'), segment...), strings.ToLower(segment)
	}
	return string(pattern)
}

// variableIn reads a route's variable as any framework writes it: {id}, {id:[0-9]+}, :id, <int:id>, [id] or *rest.
func variableIn(segment string) (name string, found bool) {
	if segment == "" || !strings.Contains("{:<[*", segment[:1]) {
		return "", false
	}
	name = strings.Trim(segment, "{}:<>[]*.$")
	if before, after, found := strings.Cut(name, ":"); found {
		if name = before; segment[0] == '<' {
			name = after
		}
	}
	if name == "" || !routing.IsWord(name) {
		return placeholder, true
	}
	return "{" + name + "}", true
}

// isPathWord is the shedder's rule, but that keeps words out of sight, and here they are shown.
func isPathWord(segment string) bool {
	if n := len(segment); n > len("abc") && '1' <= segment[n-1] && segment[n-1] <= '9' && segment[0] != 'v' { // oauth2
		segment = segment[:n-1]
	}
	const mostHyphens = 2 // A title has more.
	return routing.IsWord(segment) && !isRandom(segment) && strings.Count(segment, "-") <= mostHyphens
}

// isRandom spots a token that happens to have no digit: it is all hexadecimal, or its case changes too often for words.
func isRandom(word string) bool {
	const shortest = 8
	if len(word) < shortest {
		return false
	}
	humps := 0
	for i := 1; i < len(word); i++ {
		if 'A' <= word[i] && word[i] <= 'Z' && 'a' <= word[i-1] && word[i-1] <= 'z' {
			humps++
		}
	}
	return 4*humps > len(word) || strings.Trim(word, "abcdefABCDEF0123456789-") == ""
}

// isData tells an id or an address from a word that a programmer chose, such as "S3.GetObject".
func isData(word string) bool {
	const mostDigits, longest = 2, 64
	digits := 0
	for _, c := range word {
		if unicode.IsDigit(c) {
			digits++
		}
	}
	return digits > mostDigits || digits > 0 && digits == len(word) || len(word) > longest || strings.Contains(word, "@") || isRandom(word)
}

// cleanName keeps the first words of a name, up to any value, with placeholders for ids.
func cleanName(name string) string {
	name = name[:min(len(name), 4*longestName)]
	if value := strings.IndexAny(name, "?='\"`(,;"); value >= 0 {
		name = name[:value]
	}
	words := strings.Fields(name)
	if len(words) > 2 && sqlVerbs[strings.ToUpper(words[0])] &&
		slices.ContainsFunc(words[1:], func(word string) bool { return sqlWords[strings.ToUpper(word)] }) {
		return strings.ToUpper(words[0])
	}
	words = words[:min(len(words), mostWords)]
	for i, word := range words {
		key, rest, _ := strings.Cut(word, ":")
		switch {
		case word[0] == '/' || strings.HasPrefix(rest, "//"):
			words[i] = cleanPath(word, false)
		case strings.HasPrefix(rest, "/") && !isData(key):
			words[i] = cleanPath(rest, false)
		case rest != "" && rest[0] != ':': // a cache's key, or a host's port
			words[i] = cleanParts(key, "/") + ":" + placeholder
		case i > 0 && personal[strings.ToLower(strings.TrimSuffix(words[i-1], ":"))] && !actions[strings.ToLower(word)]:
			words[i] = placeholder
		default:
			words[i] = cleanParts(word, "/.")
		}
	}
	return strings.Join(words, " ")
}

// cleanParts replaces the parts of a word that are data. It splits at each of the separators in turn.
func cleanParts(word, separators string) string {
	if !isData(word) && !strings.ContainsAny(word, "0123456789") {
		return word
	}
	if _, err := netip.ParseAddr(word); separators == "" || err == nil || strings.Contains(word, "@") {
		if err == nil || isData(word) {
			return placeholder
		}
		return word
	}
	parts := strings.Split(word, separators[:1])
	for i := range parts {
		parts[i] = cleanParts(parts[i], separators[1:])
	}
	return strings.Join(parts, separators[:1])
}

// peer names whom a client span calls, or returns "".
func (a *attributes) peer(isDatabase bool) string {
	v := &a.values
	named := v[peerField]
	if _, err := netip.ParseAddr(named); named != "" && err != nil && !strings.ContainsAny(named, ":@") {
		return printable(named)
	}
	host, port := cmp.Or(v[addressField], named), a.number(portField, 1<<16-1)
	if _, rest, found := strings.Cut(cmp.Or(host, v[urlField]), "://"); found {
		host = rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if name, digits, err := net.SplitHostPort(host); err == nil {
		number, _ := strconv.ParseUint(digits, 10, 16) // A port that is no number is left out.
		host, port = name, cmp.Or(port, int(number))
	}
	if name := cmp.Or(cleanHost(host, isDatabase), cleanName(cmp.Or(v[databaseField], v[rpcServiceField], v[brokerField]))); name != "" {
		return printable(name)
	}
	switch {
	case port > 0:
		return "port-" + strconv.Itoa(port)
	case isDatabase:
		return "database"
	}
	return ""
}

// cleanHost returns a host's name without the labels that are ids, or "" if it has none but an address.
// The first label says enough of a database, and of a service of Kubernetes.
func cleanHost(host string, isDatabase bool) string {
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil || host == "localhost" || strings.ContainsAny(host, "/ ") {
		return ""
	}
	labels := strings.Split(strings.ToLower(host), ".")
	if isDatabase || slices.Contains(labels, "svc") {
		labels = labels[:1]
	}
	return strings.Join(slices.DeleteFunc(labels, func(label string) bool { return label == "" || isData(label) }), ".")
}

// printable makes a name one short line of valid text, with one spelling for each accent.
func printable(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return -1
	}, name)
	name = norm.NFC.String(name)
	if len(name) > longestName {
		name = strings.Clone(strings.ToValidUTF8(name[:longestName], ""))
	}
	return strings.TrimSpace(name)
}
