# Runs one command and outlives Athlete. Usage: sh job.sh SECONDS SHELL COMMAND
#
# Standard input is the job's record, already locked. The lock lasts as long as this script, and
# the record receives its pid and then the exit code or "timeout". The command never sees it.
exec 9<&0 </dev/null
echo $$ >&9
{
    trap 'kill -KILL $!; exit' TERM
    sleep "$1" 9>&- &
    wait $! && echo timeout >&9 && kill -KILL 0
} >/dev/null 2>&1 &
"$2" -c "$3" 9>&-
echo $? >&9
kill $! 2>/dev/null
wait
