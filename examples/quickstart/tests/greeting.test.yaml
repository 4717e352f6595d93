description: A new greeting rewrites the notes, and one of them cannot be written.
from:
  config: {greeting: Hello}
config: {greeting: Welcome}
fail: note-grace
