engine_sources = files(
  'code.c',
  'compat/compat.c',
  'compat/debug_library.c',
  'compat/outline.c',
  'compat/outline_luajit.c',
  'compat/outline_puc.c',
  'engine.c',
  'heap.c',
  'output.c',
  'word_map.c',
)
native_engine_sources = files('native/engine.c', 'native/frames.c')
stock_engine_sources = files(
  'stock/allocator.c',
  'stock/coroutines.c',
  'stock/engine.c',
  'stock/events.c',
  'stock/functions.c',
  'stock/hooks.c',
  'stock/layout/coroutine_block.c',
  'stock/layout/frames.c',
  'stock/layout/tripwire.c',
  'stock/luajit.c',
  'stock/output.c',
  'stock/tracker.c',
  'stock/unsupported.c',
)
