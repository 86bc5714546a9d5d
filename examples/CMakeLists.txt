shiftcert_add_subfolders()
