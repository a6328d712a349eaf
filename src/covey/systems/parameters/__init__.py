"""The kinds of system parameter, one to a file. `base.Parameter` says what each must do."""
