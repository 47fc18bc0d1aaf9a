// Sits between a core and its memory interface, takes no time, and notes the latency of every access.
// Miranda's own statistic has whole nanoseconds and no percentiles.
#pragma once

#include <sst/core/interfaces/stdMem.h>

#include <fstream>
#include <unordered_map>
#include <vector>

namespace Postmoore {

using Memory = SST::Interfaces::StandardMem;

class Probe : public Memory {
public:
    SST_ELI_REGISTER_SUBCOMPONENT(Probe, "postmoore", "probe", SST_ELI_ELEMENT_VERSION(1, 0, 0),
                                  "Records the latency of a core's accesses", SST::Interfaces::StandardMem)
    SST_ELI_DOCUMENT_PARAMS({"file", "Gets the latencies in picoseconds, one on each line", "latencies.txt"})
    SST_ELI_DOCUMENT_SUBCOMPONENT_SLOTS({"memory", "The interface to the cache", "SST::Interfaces::StandardMem"})
    SST_ELI_DOCUMENT_STATISTICS({"last_answer_ps", "When the last access was answered", "ps", 1})

    Probe(SST::ComponentId_t id, SST::Params& params, SST::TimeConverter clock, HandlerBase* core)
        : Memory(id, params, clock, core), core(core), file(params.find<std::string>("file", "latencies.txt")) {
        memory = loadUserSubComponent<Memory>("memory", SST::ComponentInfo::SHARE_NONE, clock,
                                              new Memory::Handler<Probe, &Probe::answer>(this));
        lastAnswerStatistic = registerStatistic<uint64_t>("last_answer_ps");
    }

    // Miranda calls no finish() of its interface, so the file is written when SST takes the model down.
    ~Probe() override {
        std::ofstream out(file);
        for (auto latency : latencies) out << latency << '\n';
    }

    void send(Request* request) override {
        sentAt[request->getID()] = getCurrentSimCycle();
        memory->send(request);
    }

    void init(unsigned int phase) override { memory->init(phase); }
    void setup() override { memory->setup(); }
    void sendUntimedData(Request* request) override { memory->sendUntimedData(request); }
    Request* recvUntimedData() override { return memory->recvUntimedData(); }
    Request* poll() override { return memory->poll(); }
    Addr getLineSize() override { return memory->getLineSize(); }
    void setMemoryMappedAddressRegion(Addr start, Addr size) override {
        memory->setMemoryMappedAddressRegion(start, size);
    }

private:
    void answer(Request* response) {
        const auto now = getCurrentSimCycle();
        latencies.push_back(now - sentAt.extract(response->getID()).mapped());
        lastAnswerStatistic->addData(now - lastAnswer);  // the steps add up to the last time
        lastAnswer = now;
        (*core)(response);
    }

    HandlerBase* core;
    Memory* memory;
    const std::string file;
    std::unordered_map<Request::id_t, SST::SimTime_t> sentAt;
    std::vector<SST::SimTime_t> latencies;
    SST::SimTime_t lastAnswer = 0;
    SST::Statistics::Statistic<uint64_t>* lastAnswerStatistic;
};

}  // namespace Postmoore
