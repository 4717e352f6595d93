package project

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// PulumiVersion is the release of Pulumi whose formats and behaviour Corbel follows.
const PulumiVersion = "3.260.0"

const operatorCharacters = "<>=!"

// CheckPulumiVersion says why PulumiVersion is not in a range such as ">=3.0.0 <4.0.0 || 5.x".
// An empty range allows any version.
func CheckPulumiVersion(versionRange string) error {
	if strings.TrimSpace(versionRange) == "" {
		return nil
	}
	satisfied := false
	for alternative := range strings.SplitSeq(versionRange, "||") {
		holds, valid := allHold(strings.Fields(alternative))
		if !valid {
			return fmt.Errorf("%q is not a version range such as \">=3.0.0 <4.0.0\"", versionRange)
		}
		satisfied = satisfied || holds
	}
	if !satisfied {
		return fmt.Errorf("this Corbel is compatible with Pulumi %s, which is outside the range %q", PulumiVersion, versionRange)
	}
	return nil
}

func allHold(words []string) (holds, valid bool) {
	holds = true
	for i := 0; i < len(words); i++ {
		version := strings.TrimLeft(words[i], operatorCharacters)
		operator := strings.TrimSuffix(words[i], version)
		if version == "" && i+1 < len(words) {
			i++
			version = words[i]
		}
		order, parsed := compareWith(version)
		result, known := map[string]bool{
			"": order == 0, "=": order == 0, "==": order == 0, "!": order != 0, "!=": order != 0,
			"<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
		}[operator]
		if !parsed || !known {
			return false, false
		}
		holds = holds && result
	}
	return holds, len(words) > 0
}

// compareWith orders PulumiVersion against version, in as many parts as version gives.
func compareWith(version string) (order int, valid bool) {
	mine, theirs := "v"+PulumiVersion, "v"+strings.TrimPrefix(version, "v")
	theirs = strings.TrimSuffix(strings.TrimSuffix(theirs, ".x"), ".x")
	switch strings.Count(theirs, ".") {
	case 0:
		mine = semver.Major(mine)
	case 1:
		mine = semver.MajorMinor(mine)
	}
	return semver.Compare(mine, theirs), semver.IsValid(theirs)
}
