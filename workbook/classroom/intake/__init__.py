"""Taking submissions in: `downloads` splits them, `students` says whose each is, and `record` stores it."""
