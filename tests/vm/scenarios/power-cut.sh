# shellcheck shell=dash disable=SC2016
# The power fails under two recorders on ext4. The kernel has written out the first seconds of one,
# and is writing more. The other has only just started. This ends the guest, so it comes last.

act() {
    modprobe -a crc32c_generic ext4
    mount -t ext4 -o commit=1 /dev/vdb /mnt
    echo 100 | tee /proc/sys/vm/dirty_expire_centisecs >/proc/sys/vm/dirty_writeback_centisecs
    start_recording /mnt/old -I 200
    sleep 5
    sync
    start_recording /mnt/young -I 200
    sleep 0.5
    touch finished
    save_evidence
    echo b >/proc/sysrq-trigger
}

is_sound() {
    report "$1" 2>"$1.txt" || has_text "$1.txt" 'holds no snapshot yet'
}

judge() {
    # As the next boot would, replay the journal. Status 1 means that it was replayed.
    e2fsck -y -E journal_only ../disk >fsck.txt 2>&1 || [ $? = 1 ]
    rm -rf disk
    mkdir disk
    debugfs -R 'rdump / disk' ../disk 2>debugfs.txt
    cp disk/*.db* .
    check "the old recording opens" report old
    expect "it has what was on the disk" '$old.window.duration_s >= 5 - 2'
    check "the young one opens, or says that it is still empty" is_sound young
}
