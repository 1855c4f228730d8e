# Runs a stdio server so that neither it nor its children outlive Athlete, even a killed one.
# Athlete's end of stdin closes however it dies. This shell leads a process group of its own.
trap : TERM
{
    trap : TERM
    command -p cat -u
    exec >&-
    command -p sleep 2
    kill -s TERM -- "-$$"
    command -p sleep 1
    kill -s KILL -- "-$$"
} | {
    trap : TERM
    "$@"
    echo "it exited with status $?" >&2
    kill -s KILL -- "-$$"
}
