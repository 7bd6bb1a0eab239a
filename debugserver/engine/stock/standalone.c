#include "engine/stock/standalone.h"

#include <string.h>
#include <uv.h>

#include "platform/self.h"

typedef struct CommandLine {
    bool has_name;
    bool is_interpreter;
    bool expects_value;
    bool has_code;
    bool is_at_arguments; /* The remaining words are the script's. */
    bool is_interactive;
} CommandLine;

static CommandLine command_line;

/* Every version's usage message has this, and a file's name may be anything. */
static const char USAGE[] = "[script [args]";

static void read_word(void *context, const char *word) {
    CommandLine *line = context;
    if (!line->has_name) {
        line->has_name = true;
    } else if (line->expects_value || line->is_at_arguments) {
        line->expects_value = false;
    } else if (word[0] != '-' || word[1] == '\0') {
        line->has_code = line->is_at_arguments = true;
    } else {
        line->has_code |= word[1] == 'e';
        line->is_interactive |= word[1] == 'i';
        line->expects_value = strchr("elj", word[1]) && word[2] == '\0';
    }
}

static void read_command_line(void) {
    self_visit_arguments(read_word, &command_line);
    command_line.is_interpreter = self_program_has_text(USAGE);
}

bool standalone_is_running_script(lua_CFunction lowest) {
    static uv_once_t once = UV_ONCE_INIT;
    if (!self_is_in_program((const void *)lowest)) {
        return false;
    }
    uv_once(&once, read_command_line);
    return command_line.is_interpreter && command_line.has_code && !command_line.is_interactive;
}
