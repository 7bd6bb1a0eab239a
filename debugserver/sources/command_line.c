#include "sources/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "platform/self.h"
#include "sources/disk.h"
#include "sources/path.h"

typedef struct CommandLineScan {
    Text *code;
    int option_count;
    bool code_follows;
} CommandLineScan;

static void scan_word(void *context, const char *word) {
    CommandLineScan *scan = context;
    bool is_option = !scan->code_follows && strncmp(word, "-e", 2) == 0;
    if (scan->code_follows || is_option) {
        text_append_string(scan->code, is_option ? word + 2 : word);
    }
    scan->option_count += is_option;
    scan->code_follows = is_option && word[2] == '\0';
}

void command_line_code(Text *code) {
    CommandLineScan scan = {.code = code};
    self_visit_arguments(scan_word, &scan);
    if (scan.option_count != 1) {
        text_free(code);
    }
}

typedef struct GameScan {
    int index;
    bool is_love;
    char *game;
} GameScan;

static void scan_for_game(void *context, const char *word) {
    GameScan *scan = context;
    if (scan->index++ == 0) {
        char *program = path_from_editor(word);
        scan->is_love = program && (path_matches_glob(path_base_name(program), "love") ||
                                    path_matches_glob(path_base_name(program), "love[-.]*") ||
                                    path_matches_glob(path_base_name(program), "lovec.exe"));
        free(program);
    } else if (scan->is_love && !scan->game && word[0] != '-') {
        scan->game = path_from_editor(word);
    }
}

const char *command_line_game_folder(void) {
    static bool is_known;
    static char *folder;
    if (!is_known) {
        GameScan scan = {0};
        self_visit_arguments(scan_for_game, &scan);
        folder = scan.game ? path_join(disk_first_folder(), scan.game) : NULL;
        free(scan.game);
        is_known = true;
    }
    return folder;
}
