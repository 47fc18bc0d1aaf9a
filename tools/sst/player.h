// A core that plays a list of accesses, under the same limits as a Miranda core.
// A Miranda generator would need Miranda's headers, which not every installation has.
#pragma once

#include <sst/core/component.h>

#include "probe.h"

namespace Postmoore {

class Player : public SST::Component {
public:
    SST_ELI_REGISTER_COMPONENT(Player, "postmoore", "player", SST_ELI_ELEMENT_VERSION(1, 0, 0),
                               "Plays a list of memory accesses", COMPONENT_CATEGORY_PROCESSOR)
    SST_ELI_DOCUMENT_PARAMS(
        {"file", "Each line: address, 1 for a write, how many accesses before it it needs, earliest time in ps", ""},
        {"clock", "Clock rate", "2.1GHz"}, {"max_reqs_cycle", "Accesses issued in a cycle", "2"},
        {"max_reorder_lookups", "Unissued accesses looked at in a cycle", "64"},
        {"maxloadmemreqpending", "Loads in flight", "16"}, {"maxstorememreqpending", "Stores in flight", "16"})
    SST_ELI_DOCUMENT_SUBCOMPONENT_SLOTS({"memory", "The interface to the cache", "SST::Interfaces::StandardMem"})

    Player(SST::ComponentId_t id, SST::Params& params)
        : Component(id),
          perCycle(params.find<size_t>("max_reqs_cycle", 2)),
          lookups(params.find<size_t>("max_reorder_lookups", 64)),
          slots{params.find<size_t>("maxloadmemreqpending", 16), params.find<size_t>("maxstorememreqpending", 16)} {
        std::ifstream in(params.find<std::string>("file", ""));
        if (!in) fatal(CALL_INFO, 1, "the file of accesses cannot be read\n");
        for (Access access; in >> access.address >> access.writes >> access.needs >> access.earliest;)
            accesses.push_back(access);
        auto clock = registerClock(params.find<std::string>("clock", "2.1GHz"),
                                   new SST::Clock::Handler<Player, &Player::tick>(this));
        memory = loadUserSubComponent<Memory>("memory", SST::ComponentInfo::SHARE_NONE, clock,
                                              new Memory::Handler<Player, &Player::answer>(this));
        registerAsPrimaryComponent();
        primaryComponentDoNotEndSim();
    }

    void init(unsigned int phase) override { memory->init(phase); }
    void setup() override { memory->setup(); }

private:
    struct Access {
        uint64_t address, needs, earliest;
        bool writes, done = false;
    };

    bool tick(SST::Cycle_t) {
        while (window.size() < lookups && next < accesses.size()) window.push_back(next++);
        if (window.empty() && inFlight.empty()) {
            primaryComponentOKToEndSim();
            return true;
        }
        size_t issued = 0;
        for (auto index = window.begin(); index != window.end() && issued < perCycle;) {
            const Access& access = accesses[*index];
            if (!slots[access.writes] || access.earliest > getCurrentSimCycle()) break;
            if (std::all_of(&access - access.needs, &access, [](const Access& before) { return before.done; })) {
                issue(*index);
                index = window.erase(index);
                issued++;
            } else {
                ++index;
            }
        }
        return false;
    }

    void issue(size_t index) {
        const Access& access = accesses[index];
        Memory::Request* request;
        if (access.writes)
            request = new Memory::Write(access.address, 1, {0});
        else
            request = new Memory::Read(access.address, 1);
        slots[access.writes]--;
        inFlight[request->getID()] = index;
        memory->send(request);
    }

    void answer(Memory::Request* response) {
        Access& access = accesses[inFlight.extract(response->getID()).mapped()];
        access.done = true;
        slots[access.writes]++;
        delete response;
    }

    const size_t perCycle, lookups;
    size_t slots[2], next = 0;  // free for loads, and for stores
    std::vector<Access> accesses;
    std::vector<size_t> window;
    std::unordered_map<Memory::Request::id_t, size_t> inFlight;
    Memory* memory;
};

}  // namespace Postmoore
