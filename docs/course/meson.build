# The course's program comes here.
