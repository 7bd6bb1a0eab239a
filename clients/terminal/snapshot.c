/* `moonstep-cli snapshot`, the debugger's command of that name, and the files of captures. */
#include <signal.h>
#include <string.h>

#include "launch/paths.h"
#include "snapshot/download.h"
#include "snapshot/observer.h"
#include "terminal/commands.h"
#include "terminal/progress.h"

static const double BYTES_PER_MEGABYTE = 1 << 20;

static bool save(DapClient *client, const char *path, DownloadProgress *progress,
                 const volatile sig_atomic_t *interruptions, Text *error) {
    ProgressLine line = progress_begin(interruptions);
    bool is_saved = download_snapshot(client, path, progress, progress_show_saving, &line, error);
    progress_end(&line);
    if (is_saved) {
        double megabytes = (double)progress->size / BYTES_PER_MEGABYTE;
        say(STYLE_PLAIN, "Saved %s (%.1f %s).\n", path,
            megabytes < 1 ? megabytes * 1024 : megabytes, megabytes < 1 ? "KB" : "MB");
    }
    return is_saved;
}

void command_snapshot(Terminal *terminal, char *argument) {
    Text path = {0};
    Text error = {0};
    paths_append_expanded(&path, argument);
    if (!save(terminal->client, text_string(&path), &(DownloadProgress){.thread = terminal->thread},
              &terminal->interruptions, &error)) {
        say(STYLE_ERROR, "%s\n", text_string(&error));
    }
    text_free(&path);
    text_free(&error);
}

static void choose_capture_path(Text *path) {
    int count = 0;
    do {
        text_truncate(path, 0);
        text_format(path, "capture-%d.moonstep", ++count);
    } while (!path->failed && paths_exists(NULL, path->bytes));
}

bool snapshot_can_save_capture(void) {
    Text path = {0};
    Text error = {0};
    choose_capture_path(&path);
    Download *download = download_open(text_string(&path), &error);
    bool is_writable = download != NULL;
    if (!is_writable) {
        say(STYLE_ERROR, "A capture is saved in the current folder: %s\n", text_string(&error));
    }
    download_discard(download);
    text_free(&path);
    text_free(&error);
    return is_writable;
}

void snapshot_save_capture(Terminal *terminal, const cJSON *event) {
    int number = breakpoints_take_hit(terminal, json_member(event, "hitBreakpointIds"));
    if (number != 0) {
        say(STYLE_STRONG, "Capture %d was reached. ", number);
    }
    Text path = {0};
    choose_capture_path(&path);
    DownloadProgress progress = {.thread = (int)json_integer(event, "threadId", 0),
                                 .capture = (int)json_integer(event, "captureId", 0)};
    Text error = {0};
    /* An earlier Ctrl-C has asked for a pause, which stands, and must not lose the file. */
    int earlier_interruptions = terminal->interruptions;
    terminal->interruptions = 0;
    bool is_saved =
        save(terminal->client, text_string(&path), &progress, &terminal->interruptions, &error);
    terminal->interruptions = earlier_interruptions;
    if (!is_saved) {
        say(STYLE_ERROR, "%s\n", text_string(&error));
    }
    text_free(&path);
    text_free(&error);
}

/* ---- On the command line ---- */

static void mention_other_states(DapClient *client, int saved) {
    Text ignored = {0};
    int64_t sequence = client_send(client, message_request("threads", NULL));
    cJSON *body = client_result(client, sequence, PROGRAM_START_LIMIT, &ignored);
    const cJSON *threads = json_member(body, "threads");
    if (cJSON_GetArraySize(threads) > 1) {
        say(STYLE_PLAIN, "It holds Lua state %d. With --thread, choose among", saved);
        for (const cJSON *thread = threads->child; thread; thread = thread->next) {
            say(STYLE_PLAIN, " %d%s", (int)json_integer(thread, "id", 0),
                thread->next ? "," : ".\n");
        }
    }
    cJSON_Delete(body);
    text_free(&ignored);
}

int terminal_snapshot(const cJSON *options, Text *error) {
    ObserverLink link;
    DownloadProgress progress = {.thread = (int)json_integer(options, "thread", 0)};
    bool is_saved = observer_open(&link, options, error);
    if (is_saved) {
        is_saved = save(link.client, json_string(options, "output", ""), &progress,
                        progress_catch_interrupt(), error);
    }
    if (is_saved && !json_member(options, "thread")) {
        mention_other_states(link.client, progress.thread);
    }
    observer_close(&link, error);
    return is_saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
