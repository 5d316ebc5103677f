/* Names that libweir uses inside itself, and that a program must be free to use too. */
int status_context, log_warning, scratch_take;
