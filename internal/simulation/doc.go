// Package simulation has only tests. They run the engine through random histories of edits,
// faults and rollbacks, against a model cloud that enforces references and unique names.
package simulation
