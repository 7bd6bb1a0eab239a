/* Keeps the network thread still while another thread forks. Otherwise the child could inherit a
 * lock that it held inside a library or the host's allocator, and hang on it for ever.
 */
#ifndef MOONSTEP_NETWORK_REST_H
#define MOONSTEP_NETWORK_REST_H

/* Returns once the thread rests, or is not running. Not under a lock that a handler takes. */
void rest_begin(void);

/* In the parent, and in the child. */
void rest_end(void);
void rest_forget(void);

#endif
