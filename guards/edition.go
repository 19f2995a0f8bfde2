package guards

// The built-in guards change from release to release, but a journal must still
// verify and resume under the rules that it began with. So a resolved policy
// holds the edition of the rules and the wording of the texts, and a journal
// records both.
//
//   - A changed rule asks [Policy.Edition], and keeps the old rule for old editions.
//   - A new setting gets its default in defaultsOf, for new editions alone.
//   - A reworded text needs nothing, as long as its old placeholders are still filled.
const (
	firstEdition  = 1 // recorded policies that name no edition have this one
	latestEdition = 2
)

// Edition numbers the rules that the built-in guards follow under p, from 1. It is
// the latest, unless p comes from the journal of an earlier release.
func (p Policy) Edition() int {
	if p.edition == 0 {
		return latestEdition
	}
	return p.edition
}

// WithEditionOf returns p's settings with the edition and the texts of other. With
// the zero Policy for other, it brings a recorded policy up to date.
func (p Policy) WithEditionOf(other Policy) Policy {
	p.edition = other.edition
	p.texts = other.texts
	return p
}

// editionOf returns the edition of the topmost layer that has one.
func editionOf(layers []Policy) int {
	edition := latestEdition
	for _, layer := range layers {
		if layer.edition != 0 {
			edition = layer.edition
		}
	}
	return edition
}
