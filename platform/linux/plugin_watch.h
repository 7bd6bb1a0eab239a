/* Tells of each C module that plugin_open loads. Call it before a second thread may load one. */
#ifndef MOONSTEP_PLATFORM_LINUX_PLUGIN_WATCH_H
#define MOONSTEP_PLATFORM_LINUX_PLUGIN_WATCH_H

/* The callback gets an address inside the module. */
void plugin_watch(void (*callback)(const void *inside));

#endif
