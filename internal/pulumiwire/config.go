package pulumiwire

import (
	"encoding/json"

	"github.com/corbel-iac/corbel/internal/value"
)

// Config gives a stack's config as SDKs and plugins take it: decrypted, with structured values
// as JSON text. A setting that could not be read is left out.
func Config(config value.Value) (values map[string]string, secretKeys []string) {
	values, secretKeys = make(map[string]string, config.Len()), []string{}
	for _, field := range config.Fields() {
		setting := field.Value
		if setting.ContainsUnknown() {
			continue
		}
		if values[field.Key] = setting.Text(); setting.Kind() >= value.KindList {
			values[field.Key] = setting.Revealed().String()
		}
		if config.IsSecret() || setting.ContainsSecret() {
			secretKeys = append(secretKeys, field.Key)
		}
	}
	return values, secretKeys
}

// ConfigEnv is Config as the environment variables that SDKs read.
func ConfigEnv(config value.Value) []string {
	values, secretKeys := Config(config)
	// Strings always marshal.
	valuesText, _ := json.Marshal(values)
	keysText, _ := json.Marshal(secretKeys)
	return []string{"PULUMI_CONFIG=" + string(valuesText), "PULUMI_CONFIG_SECRET_KEYS=" + string(keysText)}
}
