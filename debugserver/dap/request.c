#include "dap/request.h"

#include <limits.h>

bool request_fail(Request *request, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_free(&request->error);
    text_format_list(&request->error, format, arguments);
    va_end(arguments);
    return false;
}

int request_frame_id(Request *request, int fallback) {
    return argument_integer(request_arguments(request), "frameId", fallback);
}

DocumentId request_document(Request *request) {
    Arguments arguments = request_arguments(request);
    argument_require(arguments, "source");
    Arguments source = argument_object(arguments, "source");
    if (arguments_failed(arguments)) {
        return 0;
    }
    const char *problem = "not enough memory";
    DocumentId document = dap_sources_open(request->server->sources, source.object, &problem);
    if (document == 0) {
        request_fail(request, "%s", problem);
    }
    return document;
}

/* The bounds keep all later sums from overflowing. */
static int count_from_one(int number, int offset) {
    int highest = INT_MAX / 2;
    return number > highest ? highest : number < 1 + offset ? 1 : number - offset;
}

int request_line(const Request *request, int line) {
    return count_from_one(line, request->client->line_offset);
}

SourcePosition request_position(const Request *request, Arguments arguments, const char *line,
                                const char *column) {
    SourcePosition position = {request_line(request, argument_required_integer(arguments, line)),
                               0};
    if (argument_is_present(arguments, column)) {
        position.column =
            count_from_one(argument_integer(arguments, column, 0), request->client->column_offset);
    }
    return position;
}

int request_history_megabytes(Request *request) {
    int megabytes =
        argument_integer(request_arguments(request), "recordLimit", DEFAULT_HISTORY_MEGABYTES);
    if ((megabytes < 1 || megabytes > MOST_HISTORY_MEGABYTES) && !request_has_failed(request)) {
        request_fail(request, "'recordLimit' must be from 1 to %d megabytes",
                     MOST_HISTORY_MEGABYTES);
    }
    return megabytes;
}
