package transport

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Settings are the properties of a provider's config that a Client takes.
func Settings(service api.Service) []*schema.Property {
	text := &schema.Type{Kind: schema.String}
	baseURL, apiKey := "Where the API is.", "An API key."
	if service.BaseURL != "" {
		baseURL += " The specification has " + service.BaseURL + "."
	}
	if schemes := keySchemes(service); len(schemes) > 0 {
		apiKey += " It is sent as the " + schemes[0].In + " parameter " + schemes[0].Parameter + "."
	}
	return []*schema.Property{
		{Name: "baseUrl", Type: text, Description: baseURL},
		{Name: "token", Type: text, Secret: true, Description: "A bearer token."},
		{Name: "tokenCommand", Type: text, Description: "A command that prints a bearer token, plain or in JSON. No shell runs it."},
		{Name: "apiKey", Type: text, Secret: true, Description: apiKey},
		{Name: "apiKeyScheme", Type: text, Description: "The name of the security scheme that places apiKey, if the specification has several."},
		{Name: "username", Type: text, Description: "The user, for basic authentication."},
		{Name: "password", Type: text, Secret: true, Description: "The password, for basic authentication."},
		{Name: "clientId", Type: text, Description: "The client, for OAuth2's client-credentials flow."},
		{Name: "clientSecret", Type: text, Secret: true, Description: "The secret of clientId."},
		{Name: "tokenUrl", Type: text, Description: "Where clientId and clientSecret are exchanged for a token."},
		{Name: "scopes", Type: &schema.Type{Kind: schema.List, Elem: text}, Description: "The scopes to ask tokenUrl for."},
		{Name: "headers", Type: &schema.Type{Kind: schema.Map, Elem: text}, Secret: true, Description: "More headers for each request."},
	}
}

// keySchemes are the ways to send an API key, the likeliest first. Specifications also list
// things such as one-time passwords among them, and a query ends up in servers' logs.
func keySchemes(service api.Service) []api.Scheme {
	rank := func(scheme api.Scheme) (points int) {
		name := strings.ToLower(scheme.Parameter)
		if strings.Contains(name, "key") || strings.Contains(name, "token") || strings.Contains(name, "auth") {
			points += 2
		}
		if scheme.In == "header" {
			points++
		}
		return points
	}
	schemes := slices.DeleteFunc(slices.Clone(service.Schemes), func(scheme api.Scheme) bool { return scheme.Kind != api.APIKey })
	slices.SortStableFunc(schemes, func(a, b api.Scheme) int { return rank(b) - rank(a) })
	return schemes
}
