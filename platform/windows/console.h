/* Reads lines through the console's own editor, which keeps a history until the program ends. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_CONSOLE_H
#define MOONSTEP_PLATFORM_WINDOWS_CONSOLE_H

/* Given the line so far, gives the text that Tab adds to it, for the caller to free, or NULL. If it
 * prints anything, it then shows the prompt and the line again. */
typedef char *ConsoleCompleter(const char *prompt, char *line);

/* Gives a line and its newline in UTF-8, for the caller to free, or NULL at the end of the input.
 * Ctrl-C drops the line. `complete` may be NULL. */
char *console_read_line(const char *prompt, ConsoleCompleter *complete);

#endif
