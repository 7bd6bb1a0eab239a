/* Small files by which a process tells its user's other processes, and root's, about itself. Each
 * is named after a pid, in a private directory, and counts only while its process lives.
 *
 * Any thread may call these. Those that can fail give NULL, or the cause as a phrase.
 */
#ifndef MOONSTEP_PLATFORM_PID_FILE_H
#define MOONSTEP_PLATFORM_PID_FILE_H

#include <stddef.h>

enum {
    PID_FILE_PATH_CAPACITY = 4096,
    PID_FILE_SIZE_LIMIT = 4096,
};

typedef struct PidDirectory {
    char path[PID_FILE_PATH_CAPACITY];
} PidDirectory;

/* It starts as {0}, which is withdrawn. It holds a descriptor, so it stays with one loop thread. */
typedef struct PidFile {
    PidDirectory *directory; /* NULL while it is withdrawn. */
    int descriptor;
} PidFile;

/* Names this user's directory, makes it if need be, and checks that it is ours alone. */
const char *pid_directory_prepare(PidDirectory *directory);

/* Writes or replaces the file of this process, by one rename, for those who watch the directory.
 * This and withdrawing also remove the files of processes that have ended. */
const char *pid_file_publish(PidFile *file, const PidDirectory *directory, const char *bytes,
                             size_t length);
void pid_file_withdraw(PidFile *file);

/* Calls `visit` for each live file in `directory`, and in the default directory of this user or,
 * for root, of every user. A host may have cleared the variable that names another. */
typedef void PidFileVisitor(void *context, int pid, const char *bytes, size_t length);
void pid_files_visit(const PidDirectory *directory, PidFileVisitor *visit, void *context);

#endif
