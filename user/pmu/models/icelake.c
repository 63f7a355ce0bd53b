/* Ice Lake. It has no CXL: its far tier is the other socket's DRAM. */
#include "user/pmu/models/table.h"

/* clang-format off */

#define OCR(id, name, ...) PF_OFFCORE(id, "OCR." name, 0xb7, __VA_ARGS__)

static const struct pf_event_def core[] = {
    PF_EVENT(LOAD_STALL_CYCLES, "CYCLE_ACTIVITY.STALLS_MEM_ANY", 0xa3, 0x14, .cmask = 20, .counters = PF_COUNTERS_0_7),
    PF_EVENT(STORE_STALL_CYCLES, "EXE_ACTIVITY.BOUND_ON_STORES", 0xa6, 0x40, .cmask = 2, .counters = PF_COUNTERS_0_7),
    PF_EVENT(SCOREBOARD_STALL_CYCLES, "RESOURCE_STALLS.SCOREBOARD", 0xa2, 0x02, .counters = PF_COUNTERS_0_7),
    PF_EVENT(OFFCORE_FULL_CYCLES, "SQ_MISC.SQ_FULL", 0xf4, 0x04),
    PF_EVENT(DEMAND_OFFCORE_BUSY_CYCLES, PF_OUTSTANDING "CYCLES_WITH_DEMAND_DATA_RD", 0x60, 0x01, .cmask = 1, .flags = PF_INFERRED),
    PF_EVENT(DEMAND_LLC_MISS, "OFFCORE_REQUESTS.L3_MISS_DEMAND_DATA_RD", 0xb0, 0x10),
    PF_EVENT(SOFTWARE_PREFETCHES, "SW_PREFETCH_ACCESS.ANY", 0x32, 0x0f),
    PF_EVENT(SOFTWARE_PREFETCH_L2_HIT, "L2_RQSTS.SWPF_HIT", 0x24, 0xc8),
    PF_EVENT(SOFTWARE_PREFETCH_L2_MISS, "L2_RQSTS.SWPF_MISS", 0x24, 0x28),
    PF_EVENT(L2_WRITEBACKS, "L2_LINES_OUT.NON_SILENT", 0xf2, 0x02),

    OCR(DEMAND_LLC_HIT, "DEMAND_DATA_RD.L3_HIT", 0x3f803c0001),
    OCR(DEMAND_LLC_MISS, "DEMAND_DATA_RD.L3_MISS", 0x3fbfc00001),
    OCR(DEMAND_DRAM, "DEMAND_DATA_RD.DRAM", 0x73c000001),
    OCR(DEMAND_REMOTE_DRAM, "DEMAND_DATA_RD.REMOTE_DRAM", 0x730000001),
    OCR(RFO_LLC_HIT, "DEMAND_RFO.L3_HIT", 0x3f803c0002),
    OCR(RFO_DRAM, "DEMAND_RFO.DRAM", 0x73c000002),
    OCR(RFO_REMOTE_DRAM, "DEMAND_RFO.REMOTE_DRAM", 0x730000002, .flags = PF_INFERRED),
    OCR(L1_PREFETCH_LLC_HIT, "HWPF_L1D_AND_SWPF.L3_HIT", 0x3f803c0400),
    OCR(L1_PREFETCH_DRAM, "HWPF_L1D_AND_SWPF.DRAM", 0x73c000400),
    OCR(L1_PREFETCH_REMOTE_DRAM, "HWPF_L1D_AND_SWPF.REMOTE_DRAM", 0x730000400, .flags = PF_INFERRED),
    OCR(L2_PREFETCH_LLC_HIT, "HWPF_L2.L3_HIT", 0x3f803c0070, .flags = PF_INFERRED),
    OCR(L2_PREFETCH_DRAM, "HWPF_L2.DRAM", 0x73c000070, .flags = PF_INFERRED),
    OCR(L2_PREFETCH_REMOTE_DRAM, "HWPF_L2.REMOTE_DRAM", 0x730000070, .flags = PF_INFERRED),
    OCR(LLC_PREFETCH_LLC_MISS, "HWPF_L3.L3_MISS", 0x94002380),
    OCR(READS_LLC_HIT, "READS_TO_CORE.L3_HIT", 0x3f003c0477),
    OCR(READS_LLC_MISS, "READS_TO_CORE.L3_MISS", 0x3f3fc00477),
    OCR(READS_REMOTE_CACHE, "READS_TO_CORE.REMOTE_CACHE.SNOOP_FWD", 0x1830000477),
    OCR(READS_DRAM, "READS_TO_CORE.DRAM", 0x73c000477),
    OCR(READS_LOCAL_DRAM, "READS_TO_CORE.LOCAL_SOCKET_DRAM", 0x70c000477, .flags = PF_SPARE),
    OCR(READS_REMOTE_DRAM, "READS_TO_CORE.REMOTE_DRAM", 0x730000477),
    OCR(WRITES_STREAMING, "STREAMING_WR.ANY_RESPONSE", 0x10800),
    OCR(WRITES_MEMORY, "WRITE_ESTIMATE.MEMORY", 0xfbff80822),
    PF_END,
};

static const struct pf_event_def cha[] = {
    PF_EVENT(CHA_CYCLES, "UNC_CHA_CLOCKTICKS", 0, 0),
    PF_END,
};

static const struct pf_event_def imc[] = {
    PF_EVENT(IMC_CYCLES, "UNC_M_CLOCKTICKS", 0, 0),
    PF_EVENT(IMC_READS, "UNC_M_CAS_COUNT.RD", 0x04, 0x0f),
    PF_EVENT(IMC_WRITES, "UNC_M_CAS_COUNT.WR", 0x04, 0x30),
    PF_END,
};

static const struct pf_model_remark caveats[] = {
    {PF_SIG_L1_PREFETCH_DRAM, "this CPU counts software prefetches among the L1D's hardware prefetches"},
    {.text = NULL},
};

const struct pf_model pf_models_icelake[] = {
    {
        .name = "icx", .title = "Ice Lake", .vendor = "GenuineIntel", .family = 6,
        .ranges = {{0x6a, 0x6a, 0}, {0x6c, 0x6c, 0}},
        .counters = PF_COUNTERS_0_7 | PF_FIXED_ALL, .fill_buffers = 12, .anchor_length = 6,
        .caveats = caveats,
        .tables = {
            {PF_CORE_PMU, core, PF_COUNTERS_0_3, 0},
            {PF_CORE_PMU, pf_events_since_skylake, PF_COUNTERS_0_3, 0},
            {PF_CORE_PMU, pf_events_until_icelake, PF_COUNTERS_0_3, 0},
            {PF_CORE_PMU, pf_events_intel, PF_COUNTERS_0_3, 0},
            {"uncore_cha", cha, PF_COUNTERS_0_3, 0},
            {"uncore_cha", pf_events_cha_since_icelake, PF_COUNTERS_0_3, 0},
            {"uncore_imc", imc, PF_COUNTERS_0_3, 0},
            {"uncore_imc", pf_events_imc_queues_since_icelake, PF_COUNTERS_0_3, 0},
        },
    },
    {.name = NULL},
};
