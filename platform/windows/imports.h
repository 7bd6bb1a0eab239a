/* The functions of Lua's API that a module calls. `list-imports` writes the table for each module,
 * with a function of each name that jumps through its row. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_IMPORTS_H
#define MOONSTEP_PLATFORM_WINDOWS_IMPORTS_H

typedef struct Import {
    const char *name; /* NULL in the last row. */
    void **address;
} Import;

/* It is empty in a program or library that has our VM. */
extern const Import host_imports[];

#define IMPORT_FUNCTION(name)                       \
    void *address_of_##name;                        \
    void name(void);                                \
    __attribute__((naked)) void name(void) {        \
        __asm__("jmp *address_of_" #name "(%rip)"); \
    }

#define IMPORT_ROW(name) {#name, &address_of_##name},

#endif
