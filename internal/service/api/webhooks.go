package api

import "time"

// NewWebhook asks for the notices of a project, or of AllProjects, to be sent to a URL.
type NewWebhook struct {
	URL     string `json:"url"`
	Project string `json:"project"`
	// Stack, a name, and Types pick notices, if they are set.
	Stack string   `json:"stack,omitempty"`
	Types []string `json:"types,omitempty"`
}

// Webhook describes one.
type Webhook struct {
	ID string `json:"id"`
	// Target is the URL's scheme and host. The rest may hold a secret, and is never shown.
	Target  string   `json:"target"`
	Project string   `json:"project"`
	Stack   string   `json:"stack,omitempty"`
	Types   []string `json:"types,omitempty"`
	// Internal says that an admin of all projects made it, so that it may reach loopback and private addresses.
	Internal  bool      `json:"internal,omitempty"`
	CreatedBy string    `json:"createdBy"`
	Created   time.Time `json:"created"`
}

// IssuedWebhook is the only answer that has a webhook's signing secret.
type IssuedWebhook struct {
	Webhook
	Secret string `json:"secret"`
}

// The states of a delivery.
const (
	DeliveryPending   = "pending"
	DeliveryDelivered = "delivered"
	DeliveryFailed    = "failed"
)

// Ping is the type of a delivery that only tries a webhook out.
const Ping = "ping"

// Delivery is one notice on its way to one webhook.
type Delivery struct {
	ID int64 `json:"id"`
	// Message is the header webhook-id of every attempt.
	Message string `json:"message"`
	Type    string `json:"type"`
	// Notice is the notice's ID, and On its stack as PROJECT/STACK. A ping has neither.
	Notice   int64     `json:"notice,omitempty"`
	On       string    `json:"on,omitempty"`
	Created  time.Time `json:"created"`
	Status   string    `json:"status"`
	Attempts int       `json:"attempts"`
	// Next is when a pending delivery is tried.
	Next time.Time `json:"next,omitzero"`
	// Answer is the HTTP status that the latest attempt got, and Problem says why that failed.
	Answer  int    `json:"answer,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// WebhookBody is what a target is sent.
type WebhookBody struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Data is a Notice, or for a ping the Webhook.
	Data any `json:"data"`
}
