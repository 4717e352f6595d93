package codegen

import (
	"strings"
	"testing"
)

func TestALongNameLosesWholeWords(t *testing.T) {
	for name, want := range map[string]string{
		"S3BucketReplicationConfigurationRulesSourceSelectionCriteriaSseKmsEncryptedObjects": "S3BucketReplicationConfigurationRulesSourceCriteriaSseKmsEncryptedObjects",
		strings.Repeat("a", 200): strings.Repeat("a", longestName),
	} {
		if got := shortened(name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
