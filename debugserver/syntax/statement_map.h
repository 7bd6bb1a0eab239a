/* The lines that the statements, loops and functions of a text take up. It is what breakpoints and
 * steps need of the syntax tree, and is small enough to keep. Any thread may read a finished map.
 */
#ifndef MOONSTEP_SYNTAX_STATEMENT_MAP_H
#define MOONSTEP_SYNTAX_STATEMENT_MAP_H

#include <limits.h>
#include <stdbool.h>

#include "text/array.h"

/* Both ends are included. A function goes by the lines that lua_getinfo gives it, and the main one
 * by 0 and INT_MAX. */
typedef struct LineRange {
    int first;
    int last;
} LineRange;

static inline bool line_range_has(LineRange range, int line) {
    return range.first <= line && line <= range.last;
}

/* All zero is the map of an unknown text. */
typedef struct StatementMap {
    ARRAY(struct MapEntry) entries; /* By function, and then by first line. */
    bool is_doubtful;               /* The code may have been loaded from another text. */
} StatementMap;

/* A simple statement, or the header or condition of a compound one, with all others of its function
 * that share a line with it. */
typedef struct StatementLines {
    LineRange lines;
    bool holds_loop; /* The body of a loop lies within its lines. */
    bool opens_loop; /* The body of a `for` starts on the line, as its header ends. */
    bool starts_for; /* The line has the word `for`. */
    bool ends_for;   /* It has the last of the body of a `for`, and its `end`. */
    int loop_line;   /* Where the innermost loop around it starts, or 0. */
    /* One call cannot run the statement twice without running one of these lines in between, unless
     * it runs nothing else. */
    LineRange cycle;
    const char *while_test; /* Of a `while` that lies on the line, or NULL. It is the map's. */
    bool has_twin;          /* Another function has the same lines as its own. */
} StatementLines;

/* Leaves the map empty if the text is not Lua, or memory is short. */
void statement_map_read(StatementMap *map, const char *text, size_t length);
void statement_map_free(StatementMap *map);
size_t statement_map_size(const StatementMap *map);

/* False if the text has no such function. */
bool statement_map_find(const StatementMap *map, LineRange function, int line,
                        StatementLines *found);

/* If every way through the function ends in a `return`, so that its `end` is never reached: the
 * line of the first such last statement after `line`. Otherwise 0. */
int statement_map_next_exit(const StatementMap *map, LineRange function, int line);

/* If the line is among the one-line statements that end a branch, a loop's body or a `do`: that of
 * the last of them. Otherwise 0. */
int statement_map_block_end(const StatementMap *map, LineRange function, int line);

/* Whether the line starts with a `break` or `goto` that another jump leads to. Lua sends that one
 * straight to the destination. */
bool statement_map_is_chained_jump(const StatementMap *map, LineRange function, int line);

/* Whether the function is written as transpilers write the blocks of `try` and `catch`, and whether
 * it directly holds one that is. */
bool statement_map_is_try_block(const StatementMap *map, LineRange function);
bool statement_map_holds_try_block(const StatementMap *map, LineRange function);

#endif
