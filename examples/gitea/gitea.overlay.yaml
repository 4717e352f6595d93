# What Gitea does, and its specification does not say.
version: 1
resources:
  Organization:
    resend: true   # a PATCH empties the texts that it leaves out
  Label:
    resend: true   # a PATCH without is_archived takes the label out of the archive
  Milestone:
    resend: true   # a PATCH without due_on removes the date
  Hook:
    resend: true   # a PATCH resets the events, the branch filter and the header that it leaves out
    sets: [events] # they come back in a new order each time
