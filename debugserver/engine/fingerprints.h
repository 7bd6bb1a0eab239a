/* Makes the fingerprints by which sources/ tells the texts of one chunk name apart. For any thread.
 */
#ifndef MOONSTEP_ENGINE_FINGERPRINTS_H
#define MOONSTEP_ENGINE_FINGERPRINTS_H

#include "engine/chunk_description.h"
#include "engine/compat/outline.h"

typedef ARRAY(Fingerprint) Fingerprints;

/* From its lines alone, and so without SAME_CODE. */
Fingerprint fingerprint_of_lines(const Outline *outline);

/* Those of a dump's functions, in the order of outline_read. Gives none if it fails. */
Fingerprints fingerprints_of_dump(const Text *dump);

/* Whether this OS thread is making a state only to compile a text in it. */
bool fingerprints_is_making_state(void);

#endif
