/* Skylake and Cascade Lake. Their far tier is the other socket's DRAM. */
#include "user/pmu/models/table.h"

/* clang-format off */

static const struct pf_event_def core[] = {
    PF_EVENT(LOAD_STALL_CYCLES, "CYCLE_ACTIVITY.STALLS_MEM_ANY", 0xa3, 0x14, .cmask = 20),
    PF_EVENT(STORE_STALL_CYCLES, "EXE_ACTIVITY.BOUND_ON_STORES", 0xa6, 0x40),
    PF_EVENT(SCOREBOARD_STALL_CYCLES, "PARTIAL_RAT_STALLS.SCOREBOARD", 0x59, 0x01),
    PF_EVENT(OFFCORE_FULL_CYCLES, "OFFCORE_REQUESTS_BUFFER.SQ_FULL", 0xb2, 0x01),
    PF_EVENT(RFO_OFFCORE_OCCUPANCY, PF_OUTSTANDING "DEMAND_RFO", 0x60, 0x04),
    PF_EVENT(DEMAND_LLC_MISS, "OFFCORE_REQUESTS.L3_MISS_DEMAND_DATA_RD", 0xb0, 0x10),
    PF_EVENT(DEMAND_LLC_MISS_OCCUPANCY, PF_OUTSTANDING "L3_MISS_DEMAND_DATA_RD", 0x60, 0x10),
    PF_EVENT(SOFTWARE_PREFETCHES, "SW_PREFETCH_ACCESS.ANY", 0x32, 0x0f),
    PF_EVENT(L2_PREFETCH_REQUESTS, "L2_RQSTS.ALL_PF", 0x24, 0xf8),
    PF_EVENT(L2_PREFETCH_L2_MISS, "L2_RQSTS.PF_MISS", 0x24, 0x38),
    PF_EVENT(L2_WRITEBACKS, "L2_LINES_OUT.NON_SILENT", 0xf2, 0x02),
    PF_END,
};

/* The three destinations of one request class. */
#define PATHS(id, name, request) \
    PF_OFFCORE(id##_LLC_HIT, name ".L3_HIT.ANY_SNOOP", 0xb7, 0x3f803c0000 | (request)), \
    PF_OFFCORE(id##_LOCAL_DRAM, name ".L3_MISS_LOCAL_DRAM.SNOOP_MISS_OR_NO_FWD", 0xb7, 0x604000000 | (request)), \
    PF_OFFCORE(id##_REMOTE_DRAM, name ".L3_MISS_REMOTE_DRAM.SNOOP_MISS_OR_NO_FWD", 0xb7, 0x63b800000 | (request))

static const struct pf_event_def offcore_skylake[] = {
    PATHS(DEMAND, "OFFCORE_RESPONSE.DEMAND_DATA_RD", 0x001),
    PATHS(RFO, "OFFCORE_RESPONSE.DEMAND_RFO", 0x002),
    PATHS(L1_PREFETCH, "OFFCORE_RESPONSE.PF_L1D_AND_SW", 0x400),
    PATHS(L2_PREFETCH, "OFFCORE_RESPONSE.PF_L2_DATA_RD", 0x010),
    PATHS(READS, "OFFCORE_RESPONSE.ALL_DATA_RD", 0x491),
    PF_END,
};

static const struct pf_event_def offcore_cascade[] = {
    PATHS(DEMAND, "OCR.DEMAND_DATA_RD", 0x001),
    PATHS(RFO, "OCR.DEMAND_RFO", 0x002),
    PATHS(L1_PREFETCH, "OCR.PF_L1D_AND_SW", 0x400),
    PATHS(L2_PREFETCH, "OCR.PF_L2_DATA_RD", 0x010),
    PATHS(READS, "OCR.ALL_READS", 0x7f7),
    PF_END,
};

/* A box has one filter register, so only one opcode is planned. */
static const struct pf_event_def cha[] = {
    PF_EVENT(CHA_CYCLES, "UNC_CHA_CLOCKTICKS", 0, 0),
    PF_QUEUE(DEMAND_MISS, "IA_MISS_DRD", 0x21, .terms = "config1=0x4043300000000"),
    PF_QUEUE(RFO_MISS, "IA_MISS_RFO", 0x21, .terms = "config1=0x4003300000000", .flags = PF_SPARE),
    PF_END,
};

static const struct pf_event_def imc[] = {
    PF_EVENT(IMC_CYCLES, "UNC_M_CLOCKTICKS", 0, 0),
    PF_EVENT(IMC_READS, "UNC_M_CAS_COUNT.RD", 0x04, 0x03),
    PF_EVENT(IMC_WRITES, "UNC_M_CAS_COUNT.WR", 0x04, 0x0c),
    PF_EVENT(IMC_READ_QUEUE_REQUESTS, "UNC_M_RPQ_INSERTS", 0x10, 0),
    PF_EVENT(IMC_READ_QUEUE_OCCUPANCY, "UNC_M_RPQ_OCCUPANCY", 0x80, 0),
    PF_EVENT(IMC_WRITE_QUEUE_REQUESTS, "UNC_M_WPQ_INSERTS", 0x20, 0),
    PF_EVENT(IMC_WRITE_QUEUE_OCCUPANCY, "UNC_M_WPQ_OCCUPANCY", 0x81, 0),
    PF_END,
};

#define MIXED_PREFETCHES \
    {PF_SIG_L1_PREFETCH_LOCAL_DRAM, "this CPU counts software prefetches among the L1D's hardware prefetches"}

static const struct pf_model_remark caveats_skylake[] = {
    {PF_SIG_READS_LOCAL_DRAM, "on this CPU reads_* leaves out RFOs, and takes in prefetches to the LLC"},
    MIXED_PREFETCHES,
    {.text = NULL},
};

static const struct pf_model_remark caveats_cascade[] = {
    {PF_SIG_READS_LOCAL_DRAM, "on this CPU reads_* takes in prefetches to the LLC"},
    MIXED_PREFETCHES,
    {.text = NULL},
};

static const struct pf_model_erratum errata[] = {
    {"INST_RETIRED.ANY_P", "SKL091, SKL044"},
    {"LONGEST_LAT_CACHE.MISS", "SKL057"},
    {.prefix = NULL},
};

#define COMMON \
    .vendor = "GenuineIntel", .family = 6, .counters = PF_COUNTERS_0_3 | PF_FIXED_ALL, \
    .anchor_length = 3, .errata = errata
#define COMMON_TABLES \
    {PF_CORE_PMU, core, PF_COUNTERS_0_3, 0}, \
    {PF_CORE_PMU, pf_events_since_skylake, PF_COUNTERS_0_3, 0}, \
    {PF_CORE_PMU, pf_events_until_icelake, PF_COUNTERS_0_3, 0}, \
    {PF_CORE_PMU, pf_events_intel, PF_COUNTERS_0_3, 0}, \
    {"uncore_cha", cha, PF_COUNTERS_0_3, 0}, \
    {"uncore_imc", imc, PF_COUNTERS_0_3, 0}

const struct pf_model pf_models_skylake[] = {
    {
        .name = "skx", .title = "Skylake", .ranges = {{0x55, 0x55, 0}}, COMMON, .caveats = caveats_skylake,
        .tables = {COMMON_TABLES, {PF_CORE_PMU, offcore_skylake, PF_COUNTERS_0_3, 0}},
    },
    {
        .name = "clx", .title = "Cascade Lake", .ranges = {{0x55, 0x55, 5}}, COMMON, .caveats = caveats_cascade,
        .tables = {COMMON_TABLES, {PF_CORE_PMU, offcore_cascade, PF_COUNTERS_0_3, 0}},
    },
    {.name = NULL},
};
