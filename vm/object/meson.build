object_sources = files(
  'closure.c',
  'format.c',
  'metatable.c',
  'prototype.c',
  'prototype_image.c',
  'state.c',
  'store.c',
  'string.c',
  'table.c',
  'table_border.c',
  'table_size.c',
)
