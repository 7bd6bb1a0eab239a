/* Fills the index of code from the known prototypes, with no walk of the heap. See puc_state.h. */
#ifndef MOONSTEP_ENGINE_STOCK_PUC_SURVEY_H
#define MOONSTEP_ENGINE_STOCK_PUC_SURVEY_H

#include "engine/stock/state.h"

/* False, with nothing added, if one name has had different texts: only a walk can tell which of
 * them the program still reaches. False also when memory is short. */
bool puc_survey_all(Engine *engine);

/* Adds the chunks whose first call gave no event. */
void puc_survey_missed(Engine *engine);

#endif
