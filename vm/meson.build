# The public headers are all that code outside vm/ may include.
vm_public_include = include_directories('include')
vm_private_include = include_directories('.', 'include')
