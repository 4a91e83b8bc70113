# How each command in the manual is checked. The PATH is empty, so any other command fails.
outside=$PATH
PATH=/nonexistent
real() (command cd "$ROOT" && PATH=$outside command "$@")

# With --help, the parser still refuses a command or flag that it does not know.
seawall() {
	case ${MENTIONED:+mentioned}$1:$2 in
	mentioned* | demo:* | proxy:* | lab:* | drill:*) "$SEAWALL" "$@" --help ;; # It serves, or takes many seconds.
	sim:found/*) "$SEAWALL" "$@" --help ;;                                     # A drill would have written its file.
	learn:--listen) "$SEAWALL" "$@" --help ;;                                  # It waits for spans.
	learn:traces.jsonl) shift 2 && "$SEAWALL" learn example "$@" ;;            # A collector would have written its file.
	*) "$SEAWALL" "$@" ;;
	esac
}

make() { real make --dry-run "$@"; }

go() {
	case $1:$2 in
	run:./cmd/seawall) shift 2 && seawall "$@" ;;
	run:-C) real go list -C "$3" "$4" ;;
	run:./* | test:./* | install:./*) real go list "$2" ;;
	mod:edit | mod:tidy) ;; # TestInstalling runs the README's line.
	*) echo "no check covers go $*" && false ;;
	esac
}

# Whatever its URL says, a request goes to the test's own proxy.
curl() { real curl --fail --silent --show-error --noproxy '*' --connect-to "::$ADMIN" "$@"; }

# These check and unpack an archive, as TestInstalling does.
cd() { :; }
sha256sum() { :; }
tar() { :; }
