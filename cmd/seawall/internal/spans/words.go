package spans

import "strings"

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	httpMethods = setOf("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY")
	sqlVerbs    = setOf("SELECT INSERT UPDATE DELETE MERGE UPSERT REPLACE CALL EXEC WITH")
	sqlWords    = setOf("FROM INTO SET WHERE VALUES AS")
	// What follows one of these in a path is a person's or a secret, even if it is seen only once.
	personal = setOf(`u user users username customer customers account accounts member members profile profiles people person
		author authors patient patients employee employees tenant tenants org orgs organizations
		email emails token tokens session sessions key keys invite invites reset verify`)
	// These follow such a word, and are nobody's.
	actions = setOf(`me self current all new add create edit update delete remove get list search find count batch export import
		login logout signin signup register auth password profile settings preferences info details status refresh verify validate`)
	// These are so common in routes that they are taken for no one's name, in the singular or the plural.
	resources = setOf(`admin internal public health healthz ready readyz live ping metric stat report config version index home feed event message
		item order cart checkout product catalog price stock inventory payment charge refund invoice subscription transaction
		comment review post tag file image upload download notification job task history summary query
		cancel confirm submit start stop send sync check read write callback webhook graphql`)
)

// isCommon reports whether a word in lower case is one that many programs have in their routes.
func isCommon(word string) bool {
	return actions[word] || personal[word] || resources[word] || resources[strings.TrimSuffix(word, "s")]
}
