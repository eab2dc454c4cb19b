"""Labelling unattended, as `run` does.

`runner` keeps the jobs busy. `ordering` decides whether to order more rows, `backlog` hands them out, and `attempts`
records what each job returned. `command` runs the user's program as a job.
"""
