/* The far side of `via`: the editor's paths, which are another machine's, become this one's. */
#ifndef MOONSTEP_LAUNCH_REMOTE_EDITOR_H
#define MOONSTEP_LAUNCH_REMOTE_EDITOR_H

#include "dap/json.h"

/* Changes the settings in place. Their lists must already be arrays. */
void remote_editor_translate(cJSON *settings, bool is_launch, Text *error);

#endif
