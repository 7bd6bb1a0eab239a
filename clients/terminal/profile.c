/* `moonstep-cli profile`, and the debugger's command of that name. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "platform/pty.h"
#include "platform/tty.h"
#include "profile/sampling.h"
#include "terminal/commands.h"

enum {
    /* How often the progress is drawn while no message comes. */
    REDRAW_MILLISECONDS = 100,
};

static const double NANOSECONDS_PER_SECOND = 1e9;

typedef struct Countdown {
    double seconds;
    uint64_t start;
    int shown_second;
    int shown_width; /* Of the line that is on the terminal, or 0. */
} Countdown;

static Countdown countdown_start(double seconds) {
    if (!tty_is_terminal(stderr)) {
        fflush(stdout);
        fprintf(stderr, "Sampling for %g s. Ctrl-C ends it early.\n", seconds);
        fflush(stderr);
    }
    return (Countdown){seconds, uv_hrtime(), -1, 0};
}

static void countdown_erase(Countdown *countdown) {
    if (countdown->shown_width > 0) {
        /* The two more are for the echo of Ctrl-C. */
        fprintf(stderr, "\r%*s\r", countdown->shown_width + 2, "");
        countdown->shown_width = 0;
    }
}

/* Shows the progress, and gives whether there is time left. */
static bool countdown_goes_on(Countdown *countdown, const Profile *profile) {
    double elapsed = (double)(uv_hrtime() - countdown->start) / NANOSECONDS_PER_SECOND;
    if (tty_is_terminal(stderr) && (int)elapsed != countdown->shown_second) {
        countdown->shown_second = (int)elapsed;
        fflush(stdout);
        countdown->shown_width =
            fprintf(stderr, "\rSampling: %d of %g s, %d samples. Ctrl-C ends it early.",
                    countdown->shown_second, countdown->seconds, (int)profile->samples.count);
    }
    return elapsed < countdown->seconds;
}

/* The summary comes first, so that it is not lost with a file that cannot be written. */
static bool present(const Profile *profile, const char *path, bool is_json, Text *error) {
    cJSON *summary = profile_summarize(profile);
    Text text = {0};
    if (is_json) {
        json_print(&text, summary);
        text_append_string(&text, "\n");
    } else {
        profile_format_summary(summary, &text);
    }
    fputs(text_string(&text), stdout);
    text_free(&text);
    cJSON_Delete(summary);
    bool is_saved = path && profile_save(profile, path, error);
    if (is_saved && !is_json) {
        say(STYLE_PLAIN, "\nWrote %s.\n", path);
    }
    return is_saved || !path;
}

bool profile_parse_seconds(const char *word, double *seconds, Text *error) {
    char *end = NULL;
    *seconds = word ? strtod(word, &end) : PROFILE_DEFAULT_SECONDS;
    bool is_valid = (!end || *end == '\0') && *seconds > 0 && *seconds <= PROFILE_LONGEST_SECONDS;
    if (!is_valid) {
        text_format(error, "a profile lasts a number of seconds above 0, and at most %d",
                    PROFILE_LONGEST_SECONDS);
    }
    return is_valid;
}

/* ---- On the command line ---- */

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int signal) {
    (void)signal;
    is_interrupted = true;
}

static void add_batch(void *profile, const cJSON *batch) {
    profile_add(profile, batch);
}

int terminal_profile(const cJSON *options, double seconds, Text *error) {
    const char *path = json_string(options, "output", NULL);
    Profile profile = {0};
    Sampling *sampling = !path || profile_check_path(path, error)
                             ? sampling_start(options, add_batch, &profile, error)
                             : NULL;
    if (sampling) {
        tty_handle_next_interrupt(on_interrupt);
        Countdown countdown = countdown_start(seconds);
        while (!is_interrupted && countdown_goes_on(&countdown, &profile) &&
               sampling_advance(sampling)) {
        }
        sampling_finish(sampling);
        countdown_erase(&countdown);
    }
    bool has_succeeded = sampling && present(&profile, path, json_is_true(options, "json"), error);
    profile_free(&profile);
    return has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* ---- In a session ---- */

static cJSON *enabling(bool is_enabled) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddBoolToObject(arguments, "enabled", is_enabled);
    return arguments;
}

static void run_for(Terminal *terminal, double seconds) {
    Countdown countdown = countdown_start(seconds);
    pty_lend_keys(true);
    while (terminal->phase == PHASE_RUNNING && terminal->interruptions == 0 &&
           countdown_goes_on(&countdown, terminal->profile)) {
        cJSON *message = client_receive(terminal->client, REDRAW_MILLISECONDS);
        if (message_is(message, "event", "moonstep/samples")) {
            profile_add(terminal->profile, json_member(message, "body"));
            cJSON_Delete(message);
        } else if (message) {
            countdown_erase(&countdown);
            terminal_take_message(terminal, message);
        } else if (client_failure(terminal->client)) {
            break;
        }
    }
    pty_lend_keys(false);
    countdown_erase(&countdown);
}

/* A program that was stopped runs for the profile, and is then stopped again. */
static void take_profile(Terminal *terminal, double seconds, const char *path, Text *error) {
    cJSON *body = terminal_insist(terminal, "moonstep/profile", enabling(true));
    if (!body) {
        return;
    }
    cJSON_Delete(body);
    Profile profile = {0};
    terminal->profile = &profile;
    terminal_start(terminal);
    bool was_stopped = terminal->phase == PHASE_STOPPED;
    if (was_stopped) {
        terminal_let_run(terminal, "continue", terminal_thread_arguments(terminal));
    }
    run_for(terminal, seconds);
    if (terminal->phase != PHASE_ENDED) {
        cJSON_Delete(terminal_try(terminal, "moonstep/profile", enabling(false)));
    }
    terminal_catch_up(terminal);
    terminal->profile = NULL;
    present(&profile, path, false, error);
    profile_free(&profile);
    terminal->interruptions = 0;
    if (was_stopped && terminal->phase == PHASE_RUNNING) {
        terminal_try_stop(terminal);
    }
}

void command_profile(Terminal *terminal, char *argument) {
    size_t length = strcspn(argument, " \t");
    bool has_seconds = length > 0 && strspn(argument, "0123456789.+-") == length;
    const char *path = has_seconds ? split_word(argument) : argument;
    double seconds = 0;
    Text error = {0};
    if (profile_parse_seconds(has_seconds ? argument : NULL, &seconds, &error) &&
        (!path[0] || profile_check_path(path, &error))) {
        take_profile(terminal, seconds, path[0] ? path : NULL, &error);
    }
    if (error.length > 0) {
        say(STYLE_ERROR, "%s\n", error.bytes);
    }
    text_free(&error);
}
