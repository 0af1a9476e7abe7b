"""Each way into the library, timed beside what a user would write without it."""
