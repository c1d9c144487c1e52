"""The server's side of the agent loop: its steps in the trail, and the tasks that a worker runs."""
