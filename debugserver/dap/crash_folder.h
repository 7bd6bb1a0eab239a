/* The folder in which a process saves its crashes: which errors get a file, the copies of the
 * process that are writing them, and how many files are kept. It needs no client and no network.
 *
 * Any thread may call these, without the server's lock unless a comment says otherwise.
 */
#ifndef MOONSTEP_DAP_CRASH_FOLDER_H
#define MOONSTEP_DAP_CRASH_FOLDER_H

#include "dap/target.h"

/* A relative path starts at the present working folder. False when memory is short. */
bool crash_folder_set(Server *server, const char *path);

/* The front end's `wants_crash` and `save_crash`. The second waits for a fatal error's file. */
bool crash_folder_admits(Server *server, uint64_t place, bool is_fatal);
void crash_folder_save(Target *target, const Stop *stop);

/* Under the lock, in the child: the copies are its parent's. */
void crash_folder_after_fork(Server *server);

#endif
