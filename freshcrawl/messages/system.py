"""What operating systems and drivers often say. A message that quotes them is translated whole."""

from freshcrawl.messages import Template

NO_SUCH_FILE = Template("system.no_such_file", "No such file or directory")
PERMISSION_DENIED = Template("system.permission_denied", "Permission denied")
IS_A_DIRECTORY = Template("system.is_a_directory", "Is a directory")
NOT_A_DIRECTORY = Template("system.not_a_directory", "Not a directory")
FILE_EXISTS = Template("system.file_exists", "File exists")
READ_ONLY = Template("system.read_only", "Read-only file system")
NO_SPACE = Template("system.no_space", "No space left on device")
ADDRESS_IN_USE = Template("system.address_in_use", "Address already in use")
CONNECTION_REFUSED = Template("system.connection_refused", "Connection refused")
