/* `moonstep-cli heap`, and the debugger's commands `heap` and `retainers`. */
#include "leaks/leaks.h"
#include "launch/paths.h"
#include "terminal/commands.h"
#include "terminal/progress.h"

static void show_report(const cJSON *report) {
    Text lines = {0};
    leaks_format(report, &lines);
    say(STYLE_PLAIN, "%s", text_string(&lines));
    text_free(&lines);
}

/* Takes over `arguments`. */
static cJSON *report_on_state(Terminal *terminal, cJSON *arguments, const Snapshot *earlier,
                              Text *error) {
    ProgressLine line = progress_begin(&terminal->interruptions);
    Text subject = {0};
    HeapDownload order = {terminal->thread, arguments, progress_show_saving, &line};
    Snapshot *snapshot = download_heap(terminal->client, order, &subject, error);
    progress_end(&line);
    LeakQuery query = {subject.bytes, progress_show_analysis, &line};
    cJSON *report = snapshot ? leaks_report(snapshot, earlier, &query, error) : NULL;
    progress_end(&line);
    snapshot_close(snapshot);
    text_free(&subject);
    return report;
}

static void conclude(cJSON *report, Text *error) {
    if (report) {
        show_report(report);
    } else {
        say(STYLE_ERROR, "%s\n", text_string(error));
    }
    cJSON_Delete(report);
    text_free(error);
}

void command_heap(Terminal *terminal, char *argument) {
    Text path = {0};
    Text error = {0};
    paths_append_expanded(&path, argument);
    Snapshot *earlier = argument[0] ? snapshot_open(text_string(&path), &error) : NULL;
    bool is_ready = earlier || !argument[0];
    conclude(is_ready ? report_on_state(terminal, cJSON_CreateObject(), earlier, &error) : NULL,
             &error);
    snapshot_close(earlier);
    text_free(&path);
}

void command_retainers(Terminal *terminal, char *argument) {
    Text error = {0};
    cJSON *arguments = terminal_frame_arguments(terminal);
    cJSON_AddStringToObject(arguments, "expression", argument);
    conclude(report_on_state(terminal, arguments, NULL, &error), &error);
}

int terminal_heap(const char *path, const char *later_path, const cJSON *options, Text *error) {
    ProgressLine line = progress_begin(progress_catch_interrupt());
    LeakQuery query = {json_string(options, "retainers", NULL), progress_show_analysis, &line};
    cJSON *report = leaks_report_files(path, later_path, &query, error);
    progress_end(&line);
    if (!report) {
        return EXIT_FAILURE;
    }
    if (json_is_true(options, "json")) {
        Text json = {0};
        json_print(&json, report);
        puts(text_string(&json));
        text_free(&json);
    } else {
        show_report(report);
    }
    cJSON_Delete(report);
    return EXIT_SUCCESS;
}
