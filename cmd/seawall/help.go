package main

import "strings"

// examples lays out command lines for the parser, which puts what Help returns below a command's summary.
func examples(lines ...string) string { return "Examples:\n\n\t" + strings.Join(lines, "\n\t") }

func (commands) Help() string {
	return examples(
		"seawall demo",
		"seawall proxy --listen 8080 --to http://127.0.0.1:9000",
		"seawall sim retry-storm",
	)
}

func (demoCommand) Help() string { return examples("seawall demo") }

func (*proxyCommand) Help() string {
	return examples(
		"seawall proxy --listen 8080 --to http://127.0.0.1:9000",
		"seawall proxy --to http://127.0.0.1:9000 --dry-run",
		"seawall proxy --policy seawall.yaml --log json",
	)
}

func (*checkCommand) Help() string {
	return examples(
		"seawall check seawall.yaml --strict",
		"seawall check seawall.yaml --effective",
		"seawall check --schema > seawall.schema.json",
	)
}

func (*simCommand) Help() string {
	return examples(
		"seawall sim retry-storm",
		"seawall sim cascade --print > outage.yaml",
		"seawall sim outage.yaml --seed 7 --html outage.html",
	)
}

func (*learnCommand) Help() string {
	return examples(
		"seawall learn example --out system.yaml",
		"seawall learn traces.json --out system.yaml",
		"seawall learn --listen 4318 --for 5m --out system.yaml",
		"seawall learn exports/ --sample 10% --json",
	)
}

func (*drillCommand) Help() string {
	return examples(
		"seawall drill demo",
		"seawall drill system.yaml --write findings",
	)
}

func (*labCommand) Help() string { return examples("seawall lab", "seawall lab --listen 7171") }
