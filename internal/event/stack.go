package event

// About gives an event the name of its stack. A Began has it already.
func About(stack string, happened Event) Event {
	switch e := happened.(type) {
	case StepStarted:
		e.Stack = stack
		return e
	case StepEnded:
		e.Stack = stack
		return e
	case Message:
		e.Stack = stack
		return e
	case Ended:
		e.Stack = stack
		return e
	}
	return happened
}

// StackOf is the name of an event's stack.
func StackOf(happened Event) string {
	switch e := happened.(type) {
	case Began:
		return e.Stack
	case StepStarted:
		return e.Stack
	case StepEnded:
		return e.Stack
	case Message:
		return e.Stack
	case Ended:
		return e.Stack
	}
	return ""
}
