/* Files on the debugged program's machine. Any thread may call these. */
#ifndef MOONSTEP_SOURCES_DISK_H
#define MOONSTEP_SOURCES_DISK_H

#include <stdint.h>
#include <string.h>

#include "text/text.h"

/* A place for a file, which need not exist. All zero is nowhere. */
typedef struct DiskLocation {
    char *path;      /* Clean, with its symbolic links as they were written. */
    char *real_path; /* Without links; NULL unless it is a regular file. */
    uint64_t path_hash;
    uint64_t real_path_hash;
} DiskLocation;

/* `folder` is for a relative path, and may be NULL. */
DiskLocation location_at(const char *folder, const char *spelling);
bool location_is_same(const DiskLocation *first, const DiskLocation *second);
void location_free(DiskLocation *location);

/* Changes whenever the file is written or replaced. */
typedef struct FileStamp {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t modified; /* In nanoseconds. */
} FileStamp;

/* Both fail for anything but a regular file: reading a pipe would take the program's input. */
bool disk_stamp(const char *path, FileStamp *stamp);
bool disk_read(const char *path, Text *contents);

/* The path without links, which the caller frees, or NULL if there is nothing there. */
char *disk_real_path(const char *path);

bool file_stamp_is_same(const FileStamp *first, const FileStamp *second);

/* The working directory and the time when this code came into the process, which is the best
 * evidence about chunks that were loaded unseen. */
const char *disk_first_folder(void);
int64_t disk_first_time(void);

/* The time in the units of `modified`. */
int64_t disk_time(void);

#endif
