/* Receives a snapshot into a private file on this side. One thread at a time may use a download. */
#ifndef MOONSTEP_SNAPSHOT_DOWNLOAD_H
#define MOONSTEP_SNAPSHOT_DOWNLOAD_H

#include "library/client.h"
#include "snapshots/reader.h"

enum {
    /* Between questions while there is nothing to read. */
    DOWNLOAD_POLL_MILLISECONDS = 2,
};

typedef struct Download Download;

/* Nothing appears at the path until download_finish. With NULL it is kept in memory instead. */
Download *download_open(const char *path, Text *error);

/* Takes the `data` of a response to moonstep/readSnapshot. */
bool download_add(Download *download, const char *base64, size_t length, Text *error);

/* One of these ends each download. The second is for one in memory, and the last accepts NULL. */
bool download_finish(Download *download, Text *error);
Snapshot *download_parse(Download *download, Text *error);
void download_discard(Download *download);

typedef struct DownloadProgress {
    int thread;  /* The state that is saved. */
    int capture; /* The captureId of one that has been taken already, or 0. */
    int percentage;
    uint64_t size;
} DownloadProgress;

/* Gives false to cancel. It is also asked when a wait has been interrupted. */
typedef bool DownloadWatcher(void *context, const DownloadProgress *progress);

/* Does it all, for the state `progress->thread`, or with 0 for the one that the server chooses. */
bool download_snapshot(DapClient *client, const char *path, DownloadProgress *progress,
                       DownloadWatcher *watch, void *context, Text *error);

typedef struct HeapDownload {
    int thread;
    cJSON *arguments; /* Those of moonstep/snapshotHeap, which are taken over. */
    DownloadWatcher *watch;
    void *context;
} HeapDownload;

/* The same into memory, for a report on the heap. Appends the `subject` of an expression. */
Snapshot *download_heap(DapClient *client, HeapDownload order, Text *subject, Text *error);

#endif
